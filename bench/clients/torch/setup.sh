#!/bin/sh -e
# Timer starts `python`, which must be the one that has Debian's python3-torch.
mkdir bin
ln -s /usr/bin/python3 bin/python
