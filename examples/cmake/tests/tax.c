#include "shop.h"

int main(void)
{
    return with_tax(1000) == 1190 ? 0 : 1;
}
