open my $file, '<', 'tiny.txt' or die;
my (%count, %lines);
while (my $line = <$file>) {
    for my $word (map { lc } $line =~ /([A-Za-z]{4,})/g) {
        $count{$word}++;
        push @{ $lines{$word} }, $.;
    }
}
printf "%5d %s: %s\n", $count{$_}, $_, join ',', @{ $lines{$_} }
    for sort { $count{$b} <=> $count{$a} or $a cmp $b } keys %count;
