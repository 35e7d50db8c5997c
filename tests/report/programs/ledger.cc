// Long template names and overloads.
#include <map>
#include <string>
#include <vector>

#include "burn.h"

namespace bank {

template <typename Key, typename Value> struct Ledger {
    KEEP void settle(const std::map<Key, std::vector<Value>> &) const { BURN(150); }
};

KEEP void audit(int) { BURN(40); }
KEEP void audit(const std::string &) { BURN(40); }

} // namespace bank

int main() {
    bank::Ledger<std::string, std::pair<std::string, double>>().settle({});
    bank::audit(1);
    bank::audit("all");
}
