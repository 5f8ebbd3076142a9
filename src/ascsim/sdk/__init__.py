"""What users compile against: headers, CMake files, and the list of simulated names."""
