//! Names and source lines for addresses: object files, DWARF and demangling.
