#include "tool/session/initializers.h"

#include <cstring>
#include <llvm/BinaryFormat/ELF.h>
#include <string_view>

namespace warpsmith::tool {
namespace {

using namespace llvm::ELF;

template <typename Record>
Record readRecord(const std::string &object, size_t offset) {
  Record record{};
  object.copy(reinterpret_cast<char *>(&record), sizeof record, offset);
  return record;
}

} // namespace

std::string withoutInitializers(std::string object) {
  if (!object.starts_with(ElfMagic)) return object;
  const auto header = readRecord<Elf64_Ehdr>(object, 0);
  const auto section = [&](size_t index) {
    return readRecord<Elf64_Shdr>(object, header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  const auto text = [&](size_t table, size_t offset) {
    return std::string_view(&object.at(section(table).sh_offset + offset));
  };
  // With very many sections, these two numbers are kept in the first.
  const size_t count = header.e_shnum != 0 ? header.e_shnum : section(0).sh_size;
  const size_t sectionNames = header.e_shstrndx != SHN_XINDEX ? header.e_shstrndx : section(0).sh_link;

  for (size_t index = 0; index < count; ++index) {
    const Elf64_Shdr relocations = section(index);
    if (relocations.sh_type != SHT_RELA || section(relocations.sh_info).sh_type != SHT_INIT_ARRAY) continue;
    const Elf64_Shdr symbols = section(relocations.sh_link);
    const auto symbol = [&](size_t number) {
      return readRecord<Elf64_Sym>(object, symbols.sh_offset + number * sizeof(Elf64_Sym));
    };
    const auto nameOf = [&](const Elf64_Sym &one) {
      return one.getType() == STT_SECTION && one.st_shndx < SHN_LORESERVE
                 ? text(sectionNames, section(one.st_shndx).sh_name)
                 : text(symbols.sh_link, one.st_name);
    };
    Elf64_Word nothing = 0;
    while (nameOf(symbol(nothing)) != "warpsmith_nothing") ++nothing;
    for (size_t at = relocations.sh_offset; at < relocations.sh_offset + relocations.sh_size;
         at += sizeof(Elf64_Rela)) {
      auto entry = readRecord<Elf64_Rela>(object, at);
      const std::string_view name = nameOf(symbol(entry.getSymbol()));
      if (name.empty() || name.find("cudaRegisterAll") != std::string_view::npos) continue;
      entry.setSymbol(nothing);
      entry.r_addend = 0;
      std::memcpy(&object.at(at), &entry, sizeof entry);
    }
  }
  return object;
}

} // namespace warpsmith::tool
