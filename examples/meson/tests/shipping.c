#include "shop.h"

int main(void)
{
    return shipping(100) == 500 && shipping(3000) == 900 ? 0 : 1;
}
