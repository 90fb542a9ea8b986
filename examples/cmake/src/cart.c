#include "shop.h"

int total(int net, int grams)
{
    return with_tax(net) + shipping(grams);
}
