// An app's backends. tests/fixtures/delegates/ and tests/fixtures/pte/generate.py show each model.

#include <atomic>
#include <latch>
#include <stdexcept>
#include <thread>

#include "tests/support/assembled.h"

namespace litevm::testing {
namespace {

using Floats = std::vector<float>;
using Names = std::vector<std::string>;
using Values = std::vector<Value>;

// Each test sets the steps that it cares about.
struct Scripted : DelegateBackend {
  struct Running : Delegate {
    explicit Running(Scripted& backend) : backend(backend) {}
    ~Running() override { backend.on_destroy(); }
    Values execute(const DelegateCall& call) override { return backend.on_execute(call, ++calls); }

    Scripted& backend;
    int calls = 0;
  };

  bool is_available() override { return on_available(); }
  std::unique_ptr<Delegate> init(const DelegateSpec& spec) override {
    on_init(spec);
    return std::make_unique<Running>(*this);
  }

  std::function<bool()> on_available = [] { return true; };
  std::function<void(const DelegateSpec&)> on_init = [](const DelegateSpec&) {};
  // `count` is of this delegate's calls, from 1.
  std::function<Values(const DelegateCall& call, int count)> on_execute;
  std::function<void()> on_destroy = [] {};
};

Value plus(const Value& a, const Value& b) {
  return call_operator("aten::add.Tensor", {a, b});
}

// Registered while it lives. It starts as a backend that adds two inputs.
class Registered {
 public:
  explicit Registered(std::string id) : id_(std::move(id)) {
    backend_->on_execute = [](const DelegateCall& call, int /*count*/) {
      return Values{plus(call.arguments[0], call.arguments[1])};
    };
    register_delegate(id_, backend_);
  }
  Registered(const Registered&) = delete;
  ~Registered() { unregister_delegate(id_); }

  Scripted* operator->() const { return backend_.get(); }
  void gives(const Values& results) const {
    backend_->on_execute = [results](const DelegateCall&, int) { return results; };
  }

 private:
  std::string id_;
  std::shared_ptr<Scripted> backend_ = std::make_shared<Scripted>();
};

Source fixture(const std::string& name) {
  return Source::file(LITEVM_FIXTURES "/" + name);
}

Program composite(bool optimize = true) {
  LoadOptions options;
  options.optimize = optimize;
  return Program::load(fixture("pte/delegate.pte"), options);
}

Program chain() {
  LoadOptions options;
  options.external_data = {fixture("delegates/chain.ptd")};
  return Program::load(fixture("delegates/chain.pte"), options);
}

Module start(const Program& program) {
  return Module(program, {.threads = 1});
}

Tensor row(const Floats& values) {
  return floats(values, {1, 3});
}

// Ten times the delegate's result, which for a sum is {50, 70, 90}.
Floats run_composite(Module& model) {
  return values_of(model.forward({row({1, 2, 3}), row({4, 5, 6}), row({10, 10, 10})}));
}

std::string text_of(const Tensor& bytes) {
  const std::vector<uint8_t> elements = bytes.to_vector<uint8_t>();
  return {elements.begin(), elements.end()};
}

std::optional<ErrorKind> kind_of_failure(FunctionRef<void()> body) {
  try {
    body();
  } catch (const Error& error) {
    return error.kind();
  }
  return std::nullopt;
}

TEST_CASE("a backend is given its payload, its specs, the inputs and a place for each output") {
  const Registered demo("backend_demo");
  DelegateSpec given;
  demo->on_init = [&](const DelegateSpec& spec) { given = spec; };
  demo->on_execute = [](const DelegateCall& call, int /*count*/) {
    CHECK(call.method == "forward");
    REQUIRE(call.arguments.size() == 3);
    CHECK(call.first_writable == 2);
    CHECK(call.arguments[2].as_tensor().shape() == IntSpan{1, 3});
    return Values{plus(call.arguments[0], call.arguments[1])};
  };
  for (const bool optimize : kOptimizerOffAndOn) {
    Module model = start(composite(optimize));
    CHECK(run_composite(model) == Floats{50, 70, 90});
  }
  // The program has gone by now.
  CHECK(given.format == DelegateSpec::Format::Pte);
  CHECK(text_of(given.payload.as_tensor()) == "basic_module_add");
  CHECK(given.compile_specs.repr() == "{'precision': 'full'}");
  CHECK(!given.find_data("anything").defined());
}

TEST_CASE("a backend may write its outputs in place") {
  const Registered demo("backend_demo");
  demo->on_execute = [](const DelegateCall& call, int /*count*/) {
    call_operator("aten::copy_", {call.arguments[2], plus(call.arguments[0], call.arguments[1])});
    return Values{};
  };
  for (const bool optimize : kOptimizerOffAndOn) {
    Module model = start(composite(optimize));
    CHECK(run_composite(model) == Floats{50, 70, 90});
  }
}

TEST_CASE("a tensor that a backend keeps is neither overwritten nor handed to the caller") {
  const Registered first("first");
  const Registered second("second");
  const Tensor kept = floats({1, 2});
  first.gives({kept});
  second.gives({kept});
  const Tensor result = start(chain()).forward({floats({0, 0})}).as_tensor();
  CHECK(values_of(result) == Floats{1, 2});
  CHECK(result.raw_data() != kept.raw_data());

  const Registered demo("backend_demo");
  demo.gives({row({1, 2, 3})});
  Module model = start(composite());
  for (int i = 0; i < 2; ++i) CHECK(run_composite(model) == Floats{10, 20, 30});
}

TEST_CASE("named data comes from the program and from its .ptd, and outlasts both") {
  const Registered first("first");
  const Registered second("second");
  DelegateSpec given;
  second->on_init = [&](const DelegateSpec& spec) { given = spec; };
  start(chain());
  CHECK(given.compile_specs.as_dict().items()[0].second.as_str() == std::string("\xff\0", 2));
  const Tensor inner = given.find_data("inner");
  const Tensor outer = given.find_data("outer");
  given = {};
  CHECK(text_of(inner) == "in the program");
  CHECK(text_of(outer) == "in the data file");
}

TEST_CASE("each module has its own delegate, whose state lasts from call to call") {
  const Registered demo("backend_demo");
  demo->on_execute = [](const DelegateCall& /*call*/, int count) {
    return Values{row({static_cast<float>(count), 0, 0})};
  };
  for (const bool optimize : kOptimizerOffAndOn) {
    const Program program = composite(optimize);
    Module one = start(program);
    Module other = start(program);
    CHECK(run_composite(one)[0] == 10);
    CHECK(run_composite(one)[0] == 20);
    CHECK(run_composite(other)[0] == 10);
  }
}

TEST_CASE("delegates start with their module, in order, and are destroyed once, last first") {
  const Registered first("first");
  const Registered second("second");
  Names events;
  for (const Registered* backend : {&first, &second}) {
    const std::string name = backend == &first ? "first" : "second";
    (*backend)->on_init = [&, name](const DelegateSpec&) { events.push_back("+" + name); };
    (*backend)->on_destroy = [&, name] { events.push_back("-" + name); };
  }
  const Program program = chain();
  CHECK(events.empty());
  {
    const Module model = start(program);
    CHECK(events == Names{"+first", "+second"});
  }
  CHECK(events == Names{"+first", "+second", "-second", "-first"});

  events.clear();
  second->on_init = [](const DelegateSpec&) { throw std::runtime_error("no room"); };
  CHECK_ERROR(start(program), "the backend 'second' failed in init: no room");
  CHECK(events == Names{"+first", "-first"});
}

TEST_CASE("an unregistered backend lives as long as its delegates, and serves no new module") {
  auto backend = std::make_shared<Scripted>();
  backend->on_execute = [](const DelegateCall& call, int) { return Values{call.arguments[1]}; };
  const std::weak_ptr<Scripted> watched = backend;
  register_delegate("backend_demo", std::move(backend));
  const Program program = composite();
  {
    Module model = start(program);
    CHECK(unregister_delegate("backend_demo"));
    CHECK(run_composite(model) == Floats{40, 50, 60});
    CHECK_ERROR(start(program), "the backend 'backend_demo', which is not registered");
    CHECK(!watched.expired());
  }
  CHECK(watched.expired());
}

TEST_CASE("the registry lists its ids, and refuses one that is taken") {
  const Registered demo("backend_demo");
  const Registered absent("Absent");
  absent->on_available = [] { return false; };
  CHECK(delegate_names() == Names{"Absent", "XnnpackBackend", "backend_demo"});
  CHECK(is_delegate_available("backend_demo"));
  CHECK(is_delegate_available("XnnpackBackend"));
  CHECK(!is_delegate_available("Absent"));
  CHECK(!is_delegate_available("unknown"));
  CHECK(!unregister_delegate("unknown"));
  CHECK(!unregister_delegate("XnnpackBackend"));
  const auto another = std::make_shared<Scripted>();
  CHECK_ERROR(register_delegate("backend_demo", another), "'backend_demo' is already registered");
  CHECK_ERROR(register_delegate("XnnpackBackend", another), "is built in");
  CHECK_ERROR(register_delegate("", another), "may not be empty");
  CHECK_ERROR(register_delegate("other", nullptr), "is null");
}

TEST_CASE("a file is refused with the name of every backend and operator that is lacking") {
  const auto load_vendor = [] { Program::load(fixture("delegates/vendor.pte")); };
  CHECK(kind_of_failure(load_vendor) == ErrorKind::Load);
  CHECK_ERROR(load_vendor(), "the backend 'first', which is not registered; and the backend 'sec");
  const Registered first("first");
  const Registered second("second");
  second->on_available = [] { return false; };
  CHECK_ERROR(load_vendor(), "needs the backend 'second', which is not available on this device");
  CHECK_ERROR(load_vendor(), "vendor::blur.out");
  CHECK_ERROR(Program::load(fixture("delegates/hosted.ptl")),
              "the backend 'scaling_demo', which is not registered");
}

TEST_CASE("a delegate that names no backend is refused at load") {
  const Source whole = fixture("pte/delegate.pte");
  std::string bytes(reinterpret_cast<const char*>(whole.bytes().data()), whole.bytes().size());
  const size_t name = bytes.find("backend_demo");
  bytes[name - 4] = bytes[name] = '\0';  // Its length, and its end.
  CHECK_ERROR(Program::load(Source::memory(std::as_bytes(std::span(bytes)))),
              "the backend '', which is not registered");
}

TEST_CASE("a list of operators without backends refuses a model that needs one") {
  const Registered demo("backend_demo");
  const Registered scaling("scaling_demo");
  for (const char* name : {"pte/delegate.pte", "delegates/hosted.ptl"}) {
    const ModelInfo info = inspect(fixture(name));
    LoadOptions options;
    Selection& selection = options.selection.emplace();
    selection.operators = info.operators;
    selection.operators.insert(selection.operators.end(), info.lowered_operators.begin(),
                               info.lowered_operators.end());
    REQUIRE(info.backends.size() == 1);
    CHECK_ERROR(Program::load(fixture(name), options),
                "the backend " + info.backends[0] + ", which this build's operator list leaves");
    selection.backends = info.backends;
    CHECK_NOTHROW(Program::load(fixture(name), options));
  }
}

TEST_CASE("an exception from a backend names it and the step") {
  const Registered demo("backend_demo");
  const Program program = composite();
  Module model = start(program);
  const auto adds = demo->on_execute;

  demo->on_execute = [](const DelegateCall&, int) -> Values { throw std::range_error("too hot"); };
  CHECK_ERROR(run_composite(model), "the backend 'backend_demo' failed in execute: too hot");
  CHECK(kind_of_failure([&] { run_composite(model); }) == ErrorKind::Operator);
  demo->on_execute = [](const DelegateCall&, int) -> Values { throw Error(ErrorKind::Value, "x"); };
  CHECK(kind_of_failure([&] { run_composite(model); }) == ErrorKind::Value);
  demo->on_execute = [](const DelegateCall&, int) -> Values { throw std::bad_alloc(); };
  CHECK(kind_of_failure([&] { run_composite(model); }) == ErrorKind::Limit);
  demo->on_execute = [&](const DelegateCall&, int) { return Values{row(run_composite(model))}; };
  CHECK_ERROR(run_composite(model), "may not use the model that is calling it");
  demo->on_execute = adds;
  CHECK(run_composite(model) == Floats{50, 70, 90});

  demo->on_init = [](const DelegateSpec&) { throw Error(ErrorKind::Value, "bad payload"); };
  CHECK_ERROR(start(program), "the backend 'backend_demo' failed in init: bad payload");
  CHECK(kind_of_failure([&] { start(program); }) == ErrorKind::Load);

  demo->on_available = []() -> bool { throw std::runtime_error("no driver"); };
  CHECK_ERROR(composite(), "the backend 'backend_demo' failed in is_available: no driver");
  CHECK_ERROR(is_delegate_available("backend_demo"), "no driver");
}

TEST_CASE("a backend that makes no delegate is an error") {
  struct Barren : DelegateBackend {
    std::unique_ptr<Delegate> init(const DelegateSpec& /*spec*/) override { return nullptr; }
  };
  register_delegate("backend_demo", std::make_shared<Barren>());
  CHECK_ERROR(start(composite()), "failed in init: it returned no delegate");
  unregister_delegate("backend_demo");
}

TEST_CASE("results that the program was not exported for are refused") {
  const Registered demo("backend_demo");
  Module model = start(composite());
  const Values wrong{floats({1, 2, 3}), floats({1}, {1, 1}), 3, Value(),
                     Tensor::from_values<int64_t>({1, 2, 3}, {1, 3})};
  for (const Value& result : wrong) {
    demo.gives({result});
    CHECK_ERROR(run_composite(model), "the backend 'backend_demo' gave ");
    CHECK_ERROR(run_composite(model), "as result 0, where the program expects");
  }
  demo.gives({row({1, 2, 3}), row({1, 2, 3})});
  CHECK_ERROR(run_composite(model), "gave 2 result(s) for a call that has at most 1");
}

TEST_CASE("a backend may use the registry from each of its steps") {
  const Registered demo("backend_demo");
  int uses = 0;
  const auto use = [&] {
    const Registered passing("passing");
    uses += is_delegate_available("passing") ? 1 : 0;
    return true;
  };
  const Program program = composite();
  demo->on_available = use;
  demo->on_init = [&](const DelegateSpec&) { use(); };
  demo->on_destroy = use;
  start(program);
  CHECK(uses == 3);
}

TEST_CASE("modules run their delegates at the same time, while the registry changes") {
  constexpr int kThreads = 4;
  const Registered demo("backend_demo");
  std::latch all_inside(kThreads);
  std::atomic<int> destroyed = 0;
  std::atomic<int> right = 0;
  demo->on_destroy = [&] { ++destroyed; };
  demo->on_execute = [&](const DelegateCall& call, int count) {
    if (count == 1) all_inside.arrive_and_wait();
    return Values{plus(call.arguments[0], call.arguments[1])};
  };
  const Program program = composite();
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (int i = 0; i < kThreads; ++i) {
    threads.emplace_back([&, i] {
      Module model = start(program);
      for (int round = 0; round < 20; ++round) {
        const Registered own("thread" + std::to_string(i));
        if (run_composite(model) == Floats{50, 70, 90}) ++right;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(right == kThreads * 20);
  CHECK(destroyed == kThreads);
}

// What the backend in tests/fixtures/delegates/backend.cpp does.
Values run_scaling(const DelegateCall& call, int /*count*/) {
  const std::span<const Value> given = call.arguments;
  if (call.method == "times")
    return {call_operator("aten::mul.Scalar", {given[0], given[1]}), given[1].as_int() + 1};
  return {call_operator("aten::mul.Tensor", {plus(given[0], given[1]), floats({2, 3})})};
}

TEST_CASE("a .ptl module that was lowered with to_backend reaches the same registry") {
  const Registered scaling("scaling_demo");
  int live = 0;
  scaling->on_init = [&](const DelegateSpec& spec) {
    ++live;
    CHECK(spec.format == DelegateSpec::Format::Ptl);
    CHECK(values_of(spec.payload.as_dict().items()[0].second) == Floats{2, 3});
    CHECK(spec.compile_specs.repr() ==
          "{'forward': {'precision': 'full'}, 'times': {'precision': 'half'}}");
    CHECK(!spec.find_data("scale").defined());
  };
  scaling->on_execute = run_scaling;
  scaling->on_destroy = [&] { --live; };
  const Tensor x = floats({1, -2});
  for (const bool optimize : kOptimizerOffAndOn) {
    LoadOptions options;
    options.optimize = optimize;
    const Program program = Program::load(fixture("delegates/hosted.ptl"), options);
    CHECK(live == 0);
    Module hosted = start(program);
    Module again = start(program);
    Module whole = start(Program::load(fixture("delegates/whole_flatbuffer.ptl"), options));
    CHECK(live == 3);
    CHECK(values_of(hosted.forward({x})) == Floats{5, -5});
    CHECK(values_of(whole.forward({x, x})) == Floats{4, -12});
    const Value both = again.run_method("times", {x, 3});
    CHECK(values_of(both.as_tuple()[0]) == Floats{3, -6});
    CHECK(both.as_tuple()[1].as_int() == 4);
  }
  CHECK(live == 0);
}

TEST_CASE("a lowered module checks what its backend gives, and can be saved") {
  const Registered scaling("scaling_demo");
  Module model = start(Program::load(fixture("delegates/hosted.ptl")));
  const Tensor x = floats({1, -2});
  for (const Values& wrong : {Values{}, Values{x, x}, Values{7}}) {
    scaling.gives(wrong);
    CHECK(kind_of_failure([&] { model.forward({x}); }).has_value());
  }
  scaling->on_execute = run_scaling;
  Module saved = start(Program::load(Source::memory(model.save_to_buffer())));
  CHECK(values_of(saved.forward({x})) == Floats{5, -5});
}

}  // namespace
}  // namespace litevm::testing
