#include <gruppetto/gruppetto.hpp>

static int twin(int number) {
    return -number;
}

int call_other_twin(gruppetto::Farm& farm, int number) {
    return farm.map<twin>({number})[0];
}
