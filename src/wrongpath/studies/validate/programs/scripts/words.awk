{
    for (i = 1; i <= NF; i++) {
        word = tolower($i)
        gsub(/[^a-z]/, "", word)
        if (!(word in count))
            order[++kinds] = word
        count[word]++
    }
}
END {
    for (i = 1; i <= kinds; i++)
        printf "%s %d\n", order[i], count[order[i]]
}
