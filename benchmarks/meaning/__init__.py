"""Faults planted under real patches, and real upgrades with none: what does `gate` say?"""
