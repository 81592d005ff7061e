# Index a corpus, file by file: count words and word pairs, rank them, wrap the comments as prose, and every
# few files merge the counts into one index and prune its rare words.
use strict;
use warnings;

my (%index, %pending, $files);
local $/ = "\f";
while (my $text = <>) {
    my @words = map { lc } $text =~ /[A-Za-z_]\w+/g;
    my (%count, %pairs);
    $count{$_}++ for @words;
    $pairs{"$words[$_ - 1] $words[$_]"}++ for 1 .. $#words;
    my @ranked = sort { $pairs{$b} <=> $pairs{$a} or $a cmp $b } keys %pairs;
    my $prose = join ' ', $text =~ /#\s*(.*)/g;
    $prose =~ s/(.{1,72})(?:\s+|$)/$1\n/g;
    print $ranked[0] // '', "\n", $prose;

    $files++;
    push @{ $pending{$_} }, [$files, $count{$_}] for keys %count;
    next if $files % 12;
    $index{$_} .= pack 'w*', map { @$_ } @{ $pending{$_} } for sort keys %pending;
    %pending = ();
    delete @index{ grep { length $index{$_} < 3 } keys %index } if $files % 60 == 0;
}
print scalar(keys %index), " words\n";
