#include "lib/mul.h"

int main(void) { return mul(2, 3) != 6; }
