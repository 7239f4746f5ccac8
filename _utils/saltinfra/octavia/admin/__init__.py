"""What the whole cloud shares and an admin manages: flavors, availability zones, their profiles, quotas."""
