static int rate(void) { return 2; }

int main(void) { return rate() != 2; }
