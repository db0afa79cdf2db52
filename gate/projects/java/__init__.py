"""Java and Kotlin projects that Maven or Gradle builds."""
