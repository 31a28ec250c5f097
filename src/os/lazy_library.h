#pragma once

// With what they depend on, curl, libarchive, libpq and the AWS runtime are over thirty libraries. Loading them takes
// longer than most commands do, and most commands need none of them.
namespace tfkeep {

// Loads `library`, for good. Throws if it or the symbol is missing, which means that the installation is damaged.
void* find_symbol(const char* library, const char* symbol);

}  // namespace tfkeep

// The file of a shared library. Packaging finds these names in the program, so each must be one literal.
#ifdef __APPLE__
#define TFKEEP_LIBRARY(name, version) "@rpath/lib" name "." version ".dylib"
#else
#define TFKEEP_LIBRARY(name, version) "lib" name ".so." version
#endif

// Declares a stand-in for the C function `name`, which loads `library` when it is first called.
// NOLINTBEGIN(bugprone-macro-parentheses, readability-identifier-naming)
#define TFKEEP_LAZY(library, name)                                                                          \
  constexpr auto name = [](auto... arguments) {                                                             \
    static const auto kFunction = reinterpret_cast<decltype(&::name)>(tfkeep::find_symbol(library, #name)); \
    return kFunction(arguments...);                                                                         \
  }
// NOLINTEND(bugprone-macro-parentheses, readability-identifier-naming)
