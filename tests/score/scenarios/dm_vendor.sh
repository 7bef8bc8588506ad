# shellcheck shell=bash
# The same as dm.sh, with drivers that have no BTF.
# kernel: 6.12-vendor
DRIVERS=vendor
# shellcheck source=dm.sh
. "$LAB/../score/scenarios/dm.sh"
