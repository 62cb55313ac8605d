"""The functions that `import forewarn` offers, each in the module of its name."""
