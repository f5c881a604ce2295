"""The learned tables that every task is made of: forests, boosted trees and linear heads."""
