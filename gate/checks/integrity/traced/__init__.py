"""Tampering, where the gate runs inside the test process and can choose, trace and alter single tests."""
