define(`move', `disc $1 from $2 to $3, eval($1 * 7 % 5)
')dnl
define(`hanoi', `ifelse($1, 0, , `hanoi(decr($1), $2, $4, $3)move($1, $2, $3)hanoi(decr($1), $4, $3, $2)')')dnl
hanoi(10, left, right, middle)dnl
