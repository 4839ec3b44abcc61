#line 1 "/usr/include/library.h"
template <typename T> T twice(T value) { return value + value; }
static int helper(int value) { return value; }
#line 5 "sample.cpp"
int may_throw(int);

int guarded(int value) {
    try {
        return may_throw(twice(helper(value)));
    } catch (...) {
        return 0;
    }
}
