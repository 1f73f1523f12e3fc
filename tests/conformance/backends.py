"""The delegate backends that cases ask an app for, by id."""


class Adding:
    def init(self, spec):
        if spec.payload != b"basic_module_add":
            raise ValueError(f"unknown payload {spec.payload!r}")

    def execute(self, _handle, _method, arguments):
        a, b, _output = arguments
        return [a + b]


BACKENDS = {"backend_demo": Adding}
