# Given the parcel sizes and -v grams=, prints the price of the first size that fits.
grams <= $1 { print $2; exit }
