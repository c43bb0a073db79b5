units += []
