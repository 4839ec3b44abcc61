"""The target platforms, described as data.

Other packages ask a platform for a property, such as `platform.system.exe_suffix`, and do not
compare the names of operating systems or processors.
"""
