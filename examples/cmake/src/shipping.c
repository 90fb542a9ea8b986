#include "shop.h"

int shipping(int grams)
{
    return grams > 2000 ? 900 : 500;
}
