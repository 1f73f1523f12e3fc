import reference  # noqa: F401 (it must set PyTorch up)


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="every sample, not the seeded subset")
