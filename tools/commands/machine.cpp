#include "tools/commands/machine.h"

#include <litevm/backend.h>
#include <litevm/error.h>

#include <functional>

#include "tools/output/terminal.h"
#include "tools/output/text.h"

namespace litevm::tools {
namespace {

struct Offer {
  std::string backend;
  std::optional<BackendShare> share{};
  std::string fault{};
};

std::vector<Offer> offers_for(const Source& model) {
  std::vector<Offer> offers;
  for (const std::string& name : backend_names()) {
    Offer& offer = offers.emplace_back(Offer{name});
    try {
      offer.share = backend_share(model, name);
    } catch (const Error& error) {
      offer.fault = error.message();
    }
  }
  return offers;
}

// A selective build may be unable to say.
std::optional<CpuInfo> known_cpu() {
  try {
    return cpu_info();
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string_view best_simd_target() {
  return simd_target_name(supported_simd_targets().front());
}

std::string offer_json(const Offer& offer) {
  const std::string rest = offer.share
                               ? fmt::format(R"("operators": {}, "of_operators": {})",
                                             offer.share->operators, offer.share->of_operators)
                               : R"("fault": )" + json_string(offer.fault);
  return fmt::format(R"({{"name": {}, {}}})", json_string(offer.backend), rest);
}

}  // namespace

std::string machine_json(const Source& model) {
  const std::optional<CpuInfo> cpu = known_cpu();
  const std::string described =
      cpu ? fmt::format(R"({{"name": {}, "features": [{}], "cores": {}}})", json_string(cpu->name),
                        joined(cpu->features, json_string), cpu->cores)
          : "null";
  return fmt::format(R"("cpu": {}, "simd": {}, "backends": [{}])", described,
                     json_string(best_simd_target()), joined(offers_for(model), offer_json));
}

void print_machine(const Source& model) {
  print("\nthis machine\n");
  if (const std::optional<CpuInfo> cpu = known_cpu()) {
    print("  CPU             {}, {} core(s)\n", printable(cpu->name), cpu->cores);
    print("  features        {}\n", joined(cpu->features, std::identity()));
  }
  print("  SIMD            {}\n\nbackends\n", best_simd_target());
  for (const Offer& offer : offers_for(model)) {
    print("  {:<16}{}\n", printable(offer.backend),
          offer.share ? fmt::format("takes {} of {} calls", offer.share->operators,
                                    offer.share->of_operators)
                      : printable(offer.fault));
  }
}

}  // namespace litevm::tools
