#include "shop.h"

int main(void)
{
    return total(1000, 100) == 1690 ? 0 : 1;
}
