// Nearly all of its time is in the standard library's templates.
#include <algorithm>
#include <map>
#include <regex>
#include <string>
#include <vector>
#include "burn.h"

template <class Key> KEEP void tally(std::map<Key, int> &counts, const Key &key)
{
    for (int i = 0; i < 20000; i++)
        counts[key]++;
    counts.clear();
}

KEEP int match(const std::string &text)
{
    static const std::regex word("([a-z]+)@([a-z]+)\\.(com|org)");
    return std::distance(std::sregex_iterator(text.begin(), text.end(), word), {}); // the search
}

KEEP void order(std::vector<unsigned> numbers)
{
    std::sort(numbers.begin(), numbers.end(), [](unsigned a, unsigned b) {
        SPIN(200); // the comparison
        return a < b;
    });
}

int main()
{
    std::map<std::string, int> words;
    std::map<long, int> numbers;
    std::string text = std::string(100, 'a') + " someone@example.org";
    FOR_CPU_MS(400) match(text);
    FOR_CPU_MS(100) tally(words, text);
    FOR_CPU_MS(100) tally(numbers, 7L);
    FOR_CPU_MS(200) order(std::vector<unsigned>(500));
}
