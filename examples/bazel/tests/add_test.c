#include "lib/add.h"

int main(void) { return add(2, 3) != 5; }
