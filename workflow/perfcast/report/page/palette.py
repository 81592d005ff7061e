"""The colours of figures and charts."""

# Okabe and Ito's palette, which stays distinct with every common kind of colour blindness. Its yellow is too pale.
BLUE, VERMILION, GREEN, ORANGE, PINK, SKY, BLACK, GREY = PALETTE = (
    *("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000", "#666666"),
)
