/* A small program with inlined calls, lexical blocks, a clone and a stub, as a seed. It is also C++. */
#ifdef __cplusplus
extern "C"
#endif
int puts(const char *);

volatile int sink;

static inline void inner(int n) { for (int i = 0; i < n; i++) sink += i; }
static inline void outer(int n) { { int twice = 2 * n; inner(twice); } inner(sink); }
static __attribute__((noinline)) void cloned(int n, int unused) { outer(n); (void)unused; }
#ifdef __cplusplus
namespace shapes {
template <class Work> __attribute__((noinline)) void apply(Work work) { work(sink); }
}
#endif

int main(void)
{
    cloned(sink, 3);
#ifdef __cplusplus
    shapes::apply([](int n) { outer(n); });
#endif
    return puts("");
}
