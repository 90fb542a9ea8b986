#pragma once

/* Amounts are in cents. */
int with_tax(int net);
int shipping(int grams);
int total(int net, int grams);
