"""Tests of networks from elsewhere: written as Brevitas's users write them, and in every form."""
