#include <litevm/backend.h>

#include <algorithm>
#include <fstream>

#ifdef __APPLE__
#include <sys/sysctl.h>
#endif

#include "runtime/optional_parts.h"

namespace litevm {
namespace {

#ifdef __APPLE__

CpuInfo ask_system() {
  CpuInfo cpu;
  for (const char* key : {"machdep.cpu.brand_string", "hw.machine"}) {
    std::array<char, 256> name{};
    size_t size = name.size() - 1;
    if (cpu.name.empty() && sysctlbyname(key, name.data(), &size, nullptr, 0) == 0)
      cpu.name = name.data();
  }
  return cpu;
}

#else

constexpr std::string_view kFeatures[] = {
    "sse4_2",      "avx",      "fma",  "f16c",  "avx2",    "avx_vnni", "avx512f", "avx512bw",
    "avx512_vnni", "amx_int8", "neon", "asimd", "asimdhp", "asimddp",  "i8mm",    "sve"};

// ARM has no names there, only a number for each kind of core.
CpuInfo ask_system() {
  CpuInfo cpu;
  std::string parts;
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    const size_t colon = line.find(": ");
    if (colon == std::string::npos) continue;
    const std::string value = line.substr(colon + 2);
    if (line.starts_with("model name")) cpu.name = value;
    if (line.starts_with("CPU part") && parts.find(value) == std::string::npos)
      parts += " " + value;
    if (!cpu.features.empty() || !(line.starts_with("flags") || line.starts_with("Features")))
      continue;
    const std::string listed = " " + value + " ";
    for (const std::string_view feature : kFeatures) {
      if (listed.find(text(" {} ", feature)) != std::string::npos)
        cpu.features.emplace_back(feature);
    }
  }
  if (!parts.empty()) cpu.name = "ARM" + parts;
  return cpu;
}

#endif

}  // namespace

CpuInfo cpu_info() {
  require_diagnostics("describe the CPU");
  CpuInfo cpu = ask_system();
  if (cpu.name.empty()) cpu.name = "unknown";
  cpu.cores = default_thread_count();
  return cpu;
}

}  // namespace litevm
