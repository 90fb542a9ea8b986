#include "lib/mul.h"

#include "lib/add.h"

int mul(int a, int b) {
    int product = 0;
    while (b-- > 0) product = add(product, a);
    return product;
}
