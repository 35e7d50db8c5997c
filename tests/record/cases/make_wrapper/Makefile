all: one two three
one two three:
	@cp worker $@ && ./$@ && rm $@
