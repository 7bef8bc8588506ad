# arguments.bats builds a locale from its source.
PACKAGES_test += locales
