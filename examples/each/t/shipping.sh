test "$(awk -v grams=1200 -f bin/shipping.awk data/parcels.txt)" = 7
