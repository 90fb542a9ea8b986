test "$(awk -v country=DE -v net=100 -f bin/tax.awk data/rates.txt)" = 119
