#!/bin/sh
exec scripts/install/pip.sh "$1" tpchgen-cli==4.0.0
