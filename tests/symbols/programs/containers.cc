// Time in the standard library's templates.
#include <algorithm>
#include <map>
#include <queue>
#include <string>
#include <unordered_map>
#include <vector>

#include "burn.h"

volatile long sink;

int main() {
    FOR_CPU_MS(300) {
        std::vector<std::string> words;
        std::unordered_map<std::string, int> counts;
        std::map<int, long> sums;
        std::priority_queue<long> largest;
        for (unsigned i = 0; i < 3000; i++) words.push_back(std::to_string(i * 2654435761u % 1000));
        std::sort(words.begin(), words.end(), [](const auto &a, const auto &b) { return b < a; });
        for (const auto &word : words) sums[counts[word]++ * word.size()] += word[0];
        for (const auto &[word, count] : counts) largest.push(std::hash<std::string>()(word) + count);
        for (; !largest.empty(); largest.pop()) sink = largest.top() + sums.size();
    }
}
