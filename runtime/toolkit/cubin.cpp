#include "runtime/toolkit/cubin.h"

#include <cstdint>
#include <cstring>
#include <elf.h>

namespace warpsmith::runtime {
namespace {

/// All zeros beyond the end of the image.
template <typename Record>
Record recordAt(std::string_view image, std::uint64_t offset) {
  Record record{};
  if (offset <= image.size() && image.size() - offset >= sizeof record)
    std::memcpy(&record, image.data() + offset, sizeof record);
  return record;
}

Elf64_Shdr sectionAt(std::string_view image, unsigned index) {
  const auto header = recordAt<Elf64_Ehdr>(image, 0);
  return index < header.e_shnum ? recordAt<Elf64_Shdr>(image, header.e_shoff + index * sizeof(Elf64_Shdr))
                                : Elf64_Shdr{};
}

std::string_view stringAt(std::string_view image, unsigned table, std::uint64_t offset) {
  offset += sectionAt(image, table).sh_offset;
  if (offset >= image.size()) return {};
  image.remove_prefix(offset);
  return image.substr(0, image.find('\0'));
}

bool isUserVariable(std::string_view name, std::string_view section) {
  // Bank 3 holds __constant__ variables; the other banks hold parameters and the compiler's literals.
  return (section.starts_with(".nv.global") || section == ".nv.constant3") && !name.starts_with('$') &&
         !name.starts_with("__cudart") && !name.starts_with("__unnamed");
}

} // namespace

CubinSymbols readCubinSymbols(std::string_view image) {
  CubinSymbols symbols;
  if (!image.starts_with(ELFMAG)) return symbols;
  const auto header = recordAt<Elf64_Ehdr>(image, 0);
  for (unsigned index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr table = sectionAt(image, index);
    if (table.sh_type != SHT_SYMTAB || table.sh_size > image.size()) continue;
    for (std::uint64_t at = 0; at < table.sh_size; at += sizeof(Elf64_Sym)) {
      const auto symbol = recordAt<Elf64_Sym>(image, table.sh_offset + at);
      const std::string_view name = stringAt(image, table.sh_link, symbol.st_name);
      const unsigned type = ELF64_ST_TYPE(symbol.st_info);
      if (symbol.st_shndx == SHN_UNDEF || symbol.st_size == 0 || type == STT_SECTION) continue;
      if (type == STT_FUNC)
        symbols.functions.emplace_back(name);
      else if (isUserVariable(name, stringAt(image, header.e_shstrndx, sectionAt(image, symbol.st_shndx).sh_name)))
        symbols.variables.emplace_back(name);
    }
  }
  return symbols;
}

} // namespace warpsmith::runtime
