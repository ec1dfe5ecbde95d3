"""The saved format: JSON and safetensors files in one directory, each with a checksum."""
