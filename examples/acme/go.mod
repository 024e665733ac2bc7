// A vendor's module. It can't import zeoffload's internal packages.
module example.com/acme

go 1.26.0
