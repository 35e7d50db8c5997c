// Parses and evaluates expressions, some of which throw: virtual calls, exceptions and templates.
#include <cstdio>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>

struct Node {
    virtual ~Node() = default;
    virtual long value() const = 0;
};
using Tree = std::unique_ptr<Node>;

struct Number : Node {
    long number;
    explicit Number(long number) : number(number) {}
    long value() const override { return number; }
};

struct Group : Node {
    Tree inner;
    explicit Group(Tree inner) : inner(std::move(inner)) {}
    long value() const override { return inner->value(); }
};

static const std::map<char, std::function<long(long, long)>> operators = {
    {'+', std::plus<long>()},
    {'-', std::minus<long>()},
    {'/', [](long a, long b) { return b ? a / b : throw std::domain_error("by zero"); }},
};

struct Operation : Node {
    char sign;
    Tree left, right;
    Operation(char sign, Tree left, Tree right) : sign(sign), left(std::move(left)), right(std::move(right)) {}
    long value() const override { return operators.at(sign)(left->value(), right->value()); }
};

static Tree parse(const char *&text)
{
    Tree left;
    if (*text == '(') {
        left = std::make_unique<Group>(parse(++text));
        if (*text++ != ')')
            throw std::invalid_argument("no closing bracket");
    } else {
        left = std::make_unique<Number>(std::strtol(text, const_cast<char **>(&text), 10));
    }
    if (!operators.count(*text))
        return left;
    char sign = *text++;
    return std::make_unique<Operation>(sign, std::move(left), parse(text));
}

int main()
{
    long sum = 0, failures = 0;
    for (int i = 0; i < 1500; i++) {
        std::string text = "(" + std::to_string(i) + "+(3-1))/(" + std::to_string(i % 20) + (i % 31 ? ")+7" : "");
        try {
            const char *next = text.c_str();
            sum += parse(next)->value();
        } catch (const std::logic_error &) {
            failures++;
        }
    }
    std::printf("%ld %ld\n", sum, failures);
}
