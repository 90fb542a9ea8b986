# Given the rates and -v country= -v net=, prints the gross price.
$1 == country { print net * (100 + $2) / 100 }
