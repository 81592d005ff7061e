// The standard containers, whose code is inlined from many headers.
#include <algorithm>
#include <deque>
#include <iostream>
#include <list>
#include <map>
#include <numeric>
#include <random>
#include <set>
#include <sstream>
#include <unordered_map>
#include <vector>

#define APART __attribute__((noinline))

namespace work {
using Keys = std::vector<unsigned>;

APART Keys draw(std::size_t count)
{
    Keys keys(count);
    std::generate(keys.begin(), keys.end(), std::mt19937(1));
    return keys;
}

template <class Map> APART Map index(const Keys& keys)
{
    Map map;
    for (unsigned key : keys) map[key % 50000] += key;
    return map;
}

template <class Map> APART std::size_t look_up(const Map& map, const Keys& keys)
{
    return std::count_if(keys.begin(), keys.end(), [&](unsigned key) { return map.count(key / 7 % 50000); });
}

APART std::set<std::string> describe(const Keys& keys)
{
    std::set<std::string> texts;
    for (std::size_t i = 0; i < keys.size(); i += 4) {
        std::ostringstream text;
        text << keys[i] << " is a key, and a third of it is " << keys[i] / 3.0;
        texts.insert(text.str());
    }
    return texts;
}

APART unsigned sort_list(const Keys& keys)
{
    std::list<unsigned> list(keys.begin(), keys.end());
    list.sort();
    return std::accumulate(list.begin(), list.end(), 0u);
}

APART double shuffle(std::size_t count)
{
    std::deque<double> values(count, 1.0);
    std::shuffle(values.begin(), values.end(), std::minstd_rand(1));
    return values.front();
}
}

int main()
{
    const auto keys = work::draw(16000);
    std::cout << work::look_up(work::index<std::map<unsigned, unsigned>>(keys), keys) << ' '
              << work::look_up(work::index<std::unordered_map<unsigned, unsigned>>(keys), keys) << ' '
              << work::describe(keys).size() << ' ' << work::sort_list(keys) << ' ' << work::shuffle(60000) << '\n';
}
