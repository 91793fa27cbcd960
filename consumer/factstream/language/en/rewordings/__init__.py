"""Brings rewordings of a claim into one form. Claims are grouped only if their forms are equal."""
