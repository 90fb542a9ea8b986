#include "shop.h"

int with_tax(int net)
{
    return net + net * 19 / 100;
}
