#!/bin/sh

echo "the answer is 42" | tee result.txt
until [ -e finish ]; do sleep 0.2; done
